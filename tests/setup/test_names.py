"""`drifter names`."""


def rows(space):
    return {line.split()[1]: line.split()[2:] for line in space.drifter("names").stdout.splitlines()[1:-1]}


def test_it_shows_each_guess_and_the_users_correction(recorded):
    assert rows(recorded)["write_review"] == ["write", "hint", "path:", "path,", "text:", "prose"]
    server = recorded.library | {"roles": {"write_review": {"text": "code"}}}
    recorded.configure(servers=[server], policy={"destructive": ["write_review"]})
    assert rows(recorded)["write_review"] == ["destructive", "policy", "path:", "path,", "text:", "code"]
