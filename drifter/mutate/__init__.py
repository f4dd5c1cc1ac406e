"""Patches: the operators that make them, and the diff that infers them."""
