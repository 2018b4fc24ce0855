# Each bench-NAME.mk adds its target to BENCHES. They run one at a time, so as not to share cores.
.PHONY: bench
bench:
	@sh tools/setup.sh build run
	@$(MAKE) $(PARALLEL) setup-python all
	@$(MAKE) -j1 $(BENCHES)
