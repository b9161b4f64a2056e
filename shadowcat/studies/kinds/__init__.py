"""One module for each kind of study, named as its command. Each defines `KIND`."""
