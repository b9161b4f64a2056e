"""The versioned formats of saved tests, years and exposure states."""
