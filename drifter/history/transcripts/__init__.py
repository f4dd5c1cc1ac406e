"""Reading the transcripts of each client, behind one interface."""
