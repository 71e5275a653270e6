PYTHON ?= python3
INCLUDE ?= $(shell $(PYTHON) -c "import graphdist; print(graphdist.get_include())")

maximin.so: maximin.c
	$(CC) -std=c99 -O2 -Wall -Wextra -pedantic -shared -fPIC -I"$(INCLUDE)" -o $@ $<
