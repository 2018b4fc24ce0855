.PHONY: demo demo-live
demo demo-live:
	@sh tools/setup.sh build run
	@$(MAKE) $(PARALLEL) $(BUILD)/tickrank
	@sh tools/$@.sh $(BUILD)/tickrank $(BUILD)/$@
