"""Catalogues and arithmetic. Nothing here prints or opens a user's file."""
