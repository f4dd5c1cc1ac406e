"""What can be learned from the transcripts that agent clients keep, before anything has been recorded.

`transcripts` reads each client's files. `sync` turns them into the rows of `store`, which hold no text and outlive
the client's clean-up. On those rows `changes` finds what moved, and `figures` sums them up. Whatever needs the words
reads the transcripts again: `text` keeps a redacted index apart from the store, `tasks` makes a fixture of a turn, and
`rerun` puts past turns to another model.
"""
