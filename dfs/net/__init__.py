"""How Rackwise processes talk: gRPC for control, a framed TCP protocol for bytes."""
