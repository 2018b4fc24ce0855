.PHONY: demo
demo:
	@sh tools/setup.sh build run
	@$(MAKE) $(PARALLEL) $(BUILD)/tickrank
	@sh tools/demo.sh $(BUILD)/tickrank $(BUILD)/demo

.PHONY: demo-live
demo-live:
	@sh tools/setup.sh build run
	@$(MAKE) $(PARALLEL) $(BUILD)/tickrank
	@sh tools/demo-live.sh $(BUILD)/tickrank $(BUILD)/demo-live
