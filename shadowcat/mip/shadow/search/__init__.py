"""The compiled search for one shadow test: row prices give a bound, and flips close the gap to it."""
