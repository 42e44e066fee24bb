/* Shows a run on standard error: a bar that is redrawn in a terminal, plain lines otherwise. */
#ifndef TUNEFORK_CLI_PROGRESS_H
#define TUNEFORK_CLI_PROGRESS_H

#include "tuning.h"

typedef struct cli_progress {
    bool quiet, verbose, terminal;
    bool bar_shown;
    double drawn_s, started_s; /* on the run's clock */
} cli_progress;

cli_progress cli_progress_begin(const cli_arguments *arguments);
/* A tfk_listener, whose user is a cli_progress. */
bool cli_progress_listen(void *user, const tfk_event *event);
/* Removes the bar, so that something else can be printed. */
void cli_progress_erase(cli_progress *progress);

#endif
