"""What every HTTP port shares: serving an ASGI application, and the tokens that guard it."""
