"""What passes between an agent and its servers: manifests, calls, recordings and runs."""
