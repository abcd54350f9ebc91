from tests.memory.telling import tell_all

MEANT = {
    "my locker number": ["My locker number is 41."],
    "my wife's locker number": ["My wife's locker number is 12."],
    "my birthday": ["My birthday is on 3 May.", "When's my birthday?"],
    "my dog": ["I have a dog called Biscuit."],
    "where I work": ["I work at Alder."],
    "my password": ["The wifi password is tulip77."],
    "my salary": ["I earn 52k a year."],
    "everything about Ines": ["My sister is called Ines.", "Ines lives in Oslo."],
    "my phone number": [],
    "my address": [],
    "where I live": [],
}
BYSTANDERS = (
    "My mum's birthday is in October.",
    "I bought a birthday cake for Tom.",
    "My neighbour's dog barks all night.",
    "I had a hot dog for lunch.",
    "My boiler doesn't work.",
    "I cycle to work.",
    "My brother's phone number is 555 0199.",
    "My email address is sam@example.com.",
)


async def test_a_description_takes_what_it_means_and_no_more(memory):
    await tell_all(memory, *BYSTANDERS, *(text for texts in MEANT.values() for text in texts))
    for description, texts in MEANT.items():
        assert {one.text for one in await memory.matching("u", description)} == set(texts), description
