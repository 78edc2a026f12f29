/* The parts of a flame graph's SVG that never change. */
#pragma once

extern const char flame_page_top[]; /* the style, the background and the search box */
extern const char flame_page_script[];
