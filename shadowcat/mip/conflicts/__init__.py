"""Why no test meets a blueprint, and the smallest change that repairs it."""
