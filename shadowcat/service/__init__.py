"""`shadowcat serve`: live tests over the 1EdTech CAT 1.0 REST binding. It needs the `service` extra."""
