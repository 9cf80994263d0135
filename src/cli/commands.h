/* The subcommands of earshot. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

int audition_main(int argc, char **argv);
int ctl_main(int argc, char **argv);
int demo_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int effects_main(int argc, char **argv);
int layout_main(int argc, char **argv);
int export_main(int argc, char **argv);
int render_main(int argc, char **argv);
int replay_main(int argc, char **argv);
int report_main(int argc, char **argv);
int run_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int top_main(int argc, char **argv);
int what_main(int argc, char **argv);
