/* The options of the commands that use ZeroMQ. */
#include "tools/cli/command.h"

const cli_option_group cli_feed_options = {
    "Feed",
    (const cli_option[]){
        {"from", "ENDPOINT", "connect to a feed, such as tcp://127.0.0.1:5555", 0, true},
        {"listen", "ENDPOINT", "bind, for a feed that connects", 0, true},
        {"socket", "sub|pull", "sub (default) for a PUB feed, pull for a PUSH feed", 0, false},
        {"topic", "PREFIX", "subscribe to these topics only", 0, true},
        {"format", "NAME", "auto (default), csv, json, cryptofeed, dwx, mql5 or openalgo", 0,
         false},
        {"columns", "ROLE=KEY,...", "JSON keys or CSV positions, as in time=T,price=data.p", 0,
         false},
        {"plain-feed", NULL, "leave --listen open, so that --key guards --publish alone", 0, false},
        {"max-symbols", "N", "refuse new symbols past this many (100000)", 0, false},
        {0},
    },
};

const cli_option_group cli_publish_options = {
    "Publishing",
    (const cli_option[]){
        {"publish", "ENDPOINT", "bind and publish results, such as tcp://127.0.0.1:5556", 0, true},
        {"top", "N", "rows in each top| message (20)", 0, false},
        {"by", "NAME", "the column whose smallest values lead (the last rank)", 0, false},
        {"alert", "NAME=EXPR", "publish alert|NAME| when EXPR becomes true for a symbol", 0, true},
        {"queue", "N", "messages held for a slow subscriber before it misses some", 0, false},
        {"history", "MIB", "memory for results that subscribers can fetch again (64)", 0, false},
        {0},
    },
};

const cli_option_group cli_key_options = {
    "Access",
    (const cli_option[]){
        {"key", "FILE", "this side's secret key, from 'tickrank keys'", 0, false},
        {"allow", "FILE|FOLDER", "admit only clients with these public keys", 0, true},
        {"server-key", "FILE", "the public key of the server that this side is a client of", 0,
         false},
        {0},
    },
};
