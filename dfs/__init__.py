"""The Rackwise filesystem."""
