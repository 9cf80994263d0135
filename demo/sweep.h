/* What "earshot audition" must know of the program that it runs. */
#pragma once

#define SWEEP_PROGRAM "sweep"
#define SWEEP_TYPE "audition"
