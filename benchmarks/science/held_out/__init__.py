"""Programs that anyjit was not tuned on. They show how far the suite's figures carry to new code."""
