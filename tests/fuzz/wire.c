/* A message's last frame. */
#include "feeds/wire/decoder.h"
#include "tests/fuzz/fuzz.h"

static void read_message(const char *data, size_t length, tr_symbols *symbols)
{
    static const char *const options[][3] = {{NULL},
                                             {NULL},
                                             {"format", "mql5"},
                                             {"format", "dwx"},
                                             {"columns", "time=a.t,symbol=s,price=a.p"}};
    tr_error err;
    tr_settings settings = fuzz_settings(TR_FOR_LIVE, options[length % TR_COUNT(options)]);
    tr_decoder *decoder = calloc(1, sizeof *decoder);
    FUZZ_REQUIRE(
        decoder &&
        tr_decoder_open(decoder, &(tr_receiver_options){&settings, symbols, NULL, NULL}, &err));
    tr_cell body = {data, length};
    tr_binary_header header;
    if (length < TR_MAGIC_BYTES || memcmp(data, TR_BINARY_MAGIC, TR_MAGIC_BYTES) != 0)
        FUZZ_REQUIRE(tr_decode_text(decoder, (tr_cell){"NSE_INFY_LTP", 12}, body, &err));
    else if (tr_decode_header(decoder, body, &header) && header.tick_count)
        FUZZ_REQUIRE(tr_decode_batch(decoder, &header, body,
                                     header.tick_count - header.tick_count / 3, &err));
    fuzz_check_rows(&decoder->rows, symbols);
    tr_decoder_close(decoder);
    free(decoder);
    tr_settings_free(&settings);
}

static void seed_messages(tr_symbols *symbols)
{
    fuzz_add_texts((const char *[]){
        "2024-01-02T10:00:00Z,AAA,10.5,3\n1704189600123,\"B,B\",1e2\n",
        ("X-trades-A "
         "{\"symbol\":\"A\\u00e9\",\"amount\":0.25,\"price\":6.5,\"timestamp\":1767225600.123}"),
        "[{\"s\":\"A\",\"a\":{\"t\":1767225600,\"p\":\"1.5\"}}]", "EURUSD:|:1.085120;1.085140",
        "{\"symbol\":\"EURUSD\",\"timeframe\":\"TICK\",\"data\":[1767225600123,1.08512,1.08514]}",
        NULL});
    tr_error err;
    tr_batch rows = fuzz_ticks(symbols, 0, 5);
    tr_binary_writer writer = {0};
    tr_bytes batch = {0};
    FUZZ_REQUIRE(tr_binary_write(&writer, (tr_binary_header){.stream = 1}, &rows, &fuzz_layout,
                                 symbols, &batch, &err));
    fuzz_add_seed(batch.data, batch.length);
    tr_bytes_free(&batch);
    tr_binary_writer_free(&writer);
    tr_batch_free(&rows);
}

const fuzz_target fuzz_wire = {"wire", read_message, seed_messages};
