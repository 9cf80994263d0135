/* The page, with its style and scripts in it. A report appends its data; with none, the page is live. */
#pragma once

#include "base/text.h"

struct text web_page(void);
