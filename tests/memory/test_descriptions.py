from tests.memory.telling import tell_all

MEANT = {
    "my locker number": ["My locker number is 41."],
    "my wife's locker number": ["My wife's locker number is 12."],
    "my birthday": ["My birthday is on 3 May."],
    "my dog": ["I have a dog called Biscuit."],
    "where I work": ["I work at Alder."],
    "Ines": ["My sister is called Ines.", "Ines lives in Oslo."],
    "my phone number": [],
}
BYSTANDERS = (
    "My mum's birthday is in October.",
    "My neighbour's dog barks all night.",
    "My boiler doesn't work.",
    "My brother's phone number is 555 0199.",
)


async def test_a_description_takes_what_it_means_and_no_more(memory):
    await tell_all(memory, *BYSTANDERS, *(text for texts in MEANT.values() for text in texts))
    found = {description: sorted(one.text for one in await memory.matching("u", description)) for description in MEANT}
    assert found == {description: sorted(texts) for description, texts in MEANT.items()}
