"""Finding secrets, and taking them out of all that Drifter writes or prints.

A secret is found in one of three ways:

    by its value    Drifter gave it to a server, or saw it labelled elsewhere in the recording     known.py
    by its format   it starts like a token that some service issues, or is the password in a URL   formats.py
    by its label    a name such as `password` stands beside it (labels.py), in a JSON value
                    (redactor.py), in any common syntax of text (syntax.py) or in a table (tables.py)

Each finder gives the spans of the secrets alone, and a mark takes their place (marks.py). Every pattern starts at a
fixed word and looks a bounded way from it, so time is linear in the text.
"""
