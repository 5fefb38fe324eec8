"""What a cell did besides answering: its files, its service's probes, and what is only measured."""
