/* What subscribers ask for. All asking is subscribing, so that a plain SUB socket is enough: a
 * topic brings its latest message, and fetch|FIRST|LAST|TOPIC or fetch|last|COUNT|TOPIC brings
 * earlier ones. */
#ifndef TR_REQUESTS_H
#define TR_REQUESTS_H

#include "feeds/wire/messages.h"
#include "feeds/wire/subscribers.h"

bool tr_request_answer(tr_cell request, tr_history *history, tr_messages *messages,
                       tr_subscribers *subscribers, tr_error *err);

#endif
