/* Being told to stop. The state here is the process's own, and any thread may ask for it. */
#pragma once

/* A closed pipe and a full quota then come back as errors, which are handled like any other. */
void ignore_write_signals(void);
/* Makes the signals that would end the process ask it to stop instead, so that it can tidy up. */
void catch_stop_signals(void);
/* Leaves the next Ctrl-C to the program that feeds this one, whose last records are then kept. */
void forgive_one_interrupt(void);
/* The signal that was caught; 0 if none. */
int stop_signal(void);
/* Ends the process as the caught signal would have, if there is one. */
void obey_stop_signal(void);
