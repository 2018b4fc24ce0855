# The SQLite extension. It is linked without libsqlite3, so a call that bypasses its host fails here.
all: $(BUILD)/tickrank.so

$(BUILD)/tickrank.so: $(call objects,$(call files,tools/sqlite,*.c)) $(BUILD)/libtickrank.a
	@$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-z,defs,--as-needed,--exclude-libs,ALL -o $@ $^ \
	    $(filter-out -lsqlite3,$(LDLIBS))
