"""The one test loop."""
