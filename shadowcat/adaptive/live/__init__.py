"""What a live test needs besides the loop: to be saved and resumed, amended, and ended early."""
