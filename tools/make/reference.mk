.PHONY: reference
reference: $(BUILD)/tickrank
	$< functions --markdown > docs/functions.md
