"""Times intertx beside other miners, and checks that the answers agree. Run it with scripts/benchmark."""
