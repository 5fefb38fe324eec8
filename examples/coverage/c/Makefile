server: server.c
	gcc -O2 -o $@ $<
