PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test install test-clients lock

run: install
	$(BIN)/clarion serve $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

test-clients: install
	$(PYTHON) -m venv .venv-clients
	.venv-clients/bin/pip install --quiet --no-deps --no-compile --requirement tests/clients/requirements.txt
	$(BIN)/pytest tests/clients

install: .venv/installed

# faiss-gpu and faiss-cpu write the same files, so both go before either comes. CTranslate2 needs cuBLAS 12.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[test]'
	if [ "$$(uname -sm)" = "Linux x86_64" ] && nvidia-smi -L >/dev/null 2>&1; then \
		$(BIN)/pip uninstall --yes faiss-cpu faiss-gpu && \
		$(BIN)/pip install faiss-gpu==1.15.1 'nvidia-cublas-cu12>=12.6,<13'; \
	fi
	touch $@

# Pins what is installed. Run it on a machine with no GPU, after changing a dependency.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu//' > constraints.txt
