"""What a fit of numeric ratings says, in the user's units."""
