"""The workbench: pages in a browser for those who write blueprints and review forms."""
