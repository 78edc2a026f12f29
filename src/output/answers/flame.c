/* A profile's stacks as a flame graph. */
#include "output/answers/printers.h"

#define ROW_HEIGHT 17
#define TOP_HEIGHT 44        /* for the title and the search box */
#define HEADING_HEIGHT 26    /* above each panel, and again below it */
#define FULL_WIDTH 100000000 /* millionths of a percent */
#define NARROWEST (FULL_WIDTH / 10000)
#define NARROWEST_WITH_TEXT (FULL_WIDTH / 50)

/* A node's place in one panel, in the units of its weight. The root's is the first. */
struct box {
	uint64_t left, width;
	uint64_t filled; /* by the children that have been placed */
	uint32_t row;
};

struct flame {
	const struct profile *profile;
	const struct tree_node *nodes;
	uint32_t count;
	uint32_t *order; /* the root, and then the nodes by parent and by name */
	struct printout *printout;
};

struct panel {
	enum activity activity;
	struct box *boxes;
	uint32_t rows;
	uint64_t top, height;
};

static struct view node_name(const struct flame *flame, uint32_t node)
{
	return node == TREE_ROOT
	               ? view_of("all")
	               : profile_function(flame->profile, flame->nodes[node].name)->term.text;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct flame *flame = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(flame->nodes[a].parent, flame->nodes[b].parent);

	return order ? order : compare_texts(node_name(flame, a), node_name(flame, b));
}

static uint32_t scaled(const struct panel *panel, uint64_t weight)
{
	double share = (double)weight / (double)MAX(panel->boxes[TREE_ROOT].width, 1);

	return (uint32_t)(FULL_WIDTH * MIN(share, 1));
}

static void lay_out(const struct flame *flame, struct panel *panel)
{
	struct box *boxes = panel->boxes;

	for (uint32_t node = flame->count - 1; node != TREE_ROOT; node--) {
		boxes[node].width += flame->nodes[node].weights[panel->activity];
		boxes[flame->nodes[node].parent].width += boxes[node].width;
	}
	for (uint32_t i = 1; i < flame->count; i++) {
		uint32_t node = flame->order[i];
		struct box *box = &boxes[node], *parent = &boxes[flame->nodes[node].parent];

		box->left = parent->left + parent->filled;
		box->row = parent->row + 1;
		parent->filled += box->width;
		if (scaled(panel, box->width) >= NARROWEST)
			panel->rows = MAX(panel->rows, box->row + 1);
	}
	if (panel->rows)
		panel->height = (uint64_t)panel->rows * ROW_HEIGHT + 2 * (uint64_t)HEADING_HEIGHT;
}

static void put_xml(struct view text, struct text *out)
{
	/* XML has no place for the last two, not even as entities. */
	static const char *const entities[][2] = {
		{ "&", "&amp;" },
		{ "<", "&lt;" },
		{ ">", "&gt;" },
		{ "\xef\xbf\xbe", "\\xef\\xbf\\xbe" },
		{ "\xef\xbf\xbf", "\\xef\\xbf\\xbf" },
	};
	char *start = out->at;

	while (text.size) {
		size_t i = 0;

		while (i < ARRAY_SIZE(entities) && !take_prefix(&text, entities[i][0]))
			i++;
		if (i < ARRAY_SIZE(entities)) {
			text_puts(out, entities[i][1]);
		} else {
			text_putc(out, *text.data);
			text = view_after(text, 1);
		}
	}
	escape_controls(out, start);
}

static struct figure figure_weight(const struct profile *profile, uint64_t weight)
{
	if (profile->evidence == FROM_GRAPH)
		return figure_duration(profile->capture, weight);
	return figure_printf("%s %s%s", figure_count(weight).text,
	                     profile->evidence == FROM_STACKS ? "stack" : "call",
	                     weight == 1 ? "" : "s");
}

/* Tasks are grey, work is warm and sleep is blue. A name keeps its shade in every graph. */
static unsigned color_of(const struct panel *panel, const struct box *box, struct view name)
{
	unsigned shade = (unsigned)(scatter(view_hash(name)) >> 56);

	if (box->row < 2)
		return 0x010101 * (200 + shade / 12);
	if (panel->activity == ON_CPU)
		return 0xf80000 | (130 + shade / 3) << 8 | (70 + shade % 32);
	return (115 + shade / 5) << 16 | (170 + shade / 8) << 8 | 0xf0;
}

/* A box is an <svg> of its own, which cuts its text to size at any width of the window. */
static void print_box(const struct flame *flame, const struct panel *panel, uint32_t node)
{
	struct text *out = &flame->printout->text;
	const struct box *box = &panel->boxes[node];
	struct view name = node_name(flame, node);
	uint32_t left = scaled(panel, box->left), width = scaled(panel, box->width);

	if (width < NARROWEST)
		return;
	text_printf(out,
	            "<svg y=\"%ju\" height=\"%d\"%s x=\"%u.%06u%%\" width=\"%u.%06u%%\"><title>",
	            HEADING_HEIGHT + (uintmax_t)(panel->rows - 1 - box->row) * ROW_HEIGHT,
	            ROW_HEIGHT - 1, width < NARROWEST_WITH_TEXT ? " class=\"narrow\"" : "",
	            left / 1000000, left % 1000000, width / 1000000, width % 1000000);
	put_xml(name, out);
	text_printf(out, " (%s, %s)</title><rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>",
	            figure_weight(flame->profile, box->width).text,
	            figure_share(box->width, panel->boxes[TREE_ROOT].width).text,
	            color_of(panel, box, name));
	text_puts(out, "<text x=\"3\" y=\"12\">");
	put_xml(name, out);
	text_puts(out, "</text></svg>\n");
}

static void print_panel(const struct flame *flame, const struct panel *panel)
{
	static const char *const headings[EVIDENCE_KINDS][ACTIVITIES] = {
		[FROM_GRAPH] = { "On the CPU", "Off the CPU, asleep or waiting for it" },
		[FROM_TRACER] = { "Functions, above their callers" },
		[FROM_STACKS] = { "Stack traces" },
	};
	struct text *out = &flame->printout->text;

	text_printf(out,
	            "<svg class=\"panel\" x=\"1%%\" y=\"%ju\" width=\"98%%\" height=\"%ju\">\n",
	            (uintmax_t)panel->top, (uintmax_t)panel->height);
	text_printf(out, "<text class=\"heading\" y=\"18\">%s: %s</text>\n",
	            headings[flame->profile->evidence][panel->activity],
	            figure_weight(flame->profile, panel->boxes[TREE_ROOT].width).text);
	text_printf(
		out,
		"<text class=\"found\" x=\"100%%\" y=\"18\"/><text class=\"detail\" y=\"%ju\"/>\n<g>\n",
		(uintmax_t)panel->height - 10);
	for (uint32_t i = 0; i < flame->count && printout_spill(flame->printout); i++)
		print_box(flame, panel, flame->order[i]);
	text_puts(out, "</g></svg>\n");
}

/* ---- The page, and the parts of it that never change ---- */

/* The style, the background and the search box. */
static const char page_top[] =
	"<style>\n"
	"text { font: 12px sans-serif; fill: #111; pointer-events: none }\n"
	".title { font-size: 17px }\n"
	".heading { font-size: 14px; font-weight: bold }\n"
	".found { text-anchor: end; fill: #a0a }\n"
	"g > svg { cursor: pointer }\n"
	"g > svg:not(.narrow) rect { stroke: #fff }\n"
	".panel g > svg:hover rect { stroke: #000; stroke-width: 2 }\n"
	".narrow text, .hidden { display: none }\n"
	".outer { opacity: 0.5 }\n"
	".match rect { fill: #e6e }\n"
	"input { width: 100%; box-sizing: border-box; font: 13px sans-serif }\n"
	"</style>\n"
	"<rect width='100%' height='100%' fill='#fff'/>\n"
	"<foreignObject x='59%' y='10' width='40%' height='28'>\n"
	"<input xmlns='http://www.w3.org/1999/xhtml' type='search'\n"
	" placeholder='Search by regex (/). Click a box to zoom; Esc resets.'/>\n"
	"</foreignObject>\n";

static const char page_script[] =
	"<script><![CDATA[\n"
	"'use strict';\n"
	"const input = document.querySelector('input');\n"
	"const slack = 1e-5; // for the rounding of percentages\n"
	"const panels = [...document.querySelectorAll('.panel')].map(element => ({\n"
	"  element,\n"
	"  boxes: [...element.querySelectorAll('g > svg')].map(node => ({\n"
	"    node,\n"
	"    name: node.lastChild.textContent,\n"
	"    x: parseFloat(node.getAttribute('x')),\n"
	"    y: parseFloat(node.getAttribute('y')),\n"
	"    width: parseFloat(node.getAttribute('width')),\n"
	"  })),\n"
	"}));\n"
	"const holds = (outer, inner) => outer.y >= inner.y && outer.x <= inner.x + slack &&\n"
	"  outer.x + outer.width >= inner.x + inner.width - slack;\n"
	"\n"
	"function zoom(panel, target) {\n"
	"  const scale = 100 / target.width;\n"
	"  for (const box of panel.boxes) {\n"
	"    const inside = holds(target, box), outer = !inside && holds(box, target);\n"
	"    const width = inside ? box.width * scale : 100;\n"
	"    box.node.setAttribute('x', (inside ? (box.x - target.x) * scale : 0) + '%');\n"
	"    box.node.setAttribute('width', width + '%');\n"
	"    box.node.classList.toggle('hidden', !inside && !outer);\n"
	"    box.node.classList.toggle('outer', outer);\n"
	"    box.node.classList.toggle('narrow', width < 2);\n"
	"  }\n"
	"}\n"
	"\n"
	"function search() {\n"
	"  let matches = name => name.includes(input.value);\n"
	"  try {\n"
	"    const pattern = new RegExp(input.value);\n"
	"    matches = name => name.includes(input.value) || pattern.test(name);\n"
	"  } catch (halfTyped) {}\n"
	"  for (const panel of panels) {\n"
	"    const found = panel.boxes.slice(1).filter(box =>\n"
	"      box.node.classList.toggle('match', input.value !== '' && matches(box.name)));\n"
	"    let share = 0, end = 0;\n"
	"    for (const box of found.sort((a, b) => a.x - b.x)) {\n"
	"      share += Math.max(0, box.x + box.width - Math.max(box.x, end));\n"
	"      end = Math.max(end, box.x + box.width);\n"
	"    }\n"
	"    panel.element.querySelector('.found').textContent =\n"
	"      input.value && 'Matched: ' + share.toFixed(1) + '%';\n"
	"  }\n"
	"}\n"
	"\n"
	"for (const panel of panels) {\n"
	"  const detail = panel.element.querySelector('.detail');\n"
	"  for (const box of panel.boxes) {\n"
	"    box.node.onclick = () => zoom(panel, box);\n"
	"    box.node.onmouseenter = () => detail.textContent = box.node.firstChild.textContent;\n"
	"    box.node.onmouseleave = () => detail.textContent = '';\n"
	"  }\n"
	"}\n"
	"input.oninput = search;\n"
	"window.onkeydown = event => {\n"
	"  if (event.key === 'Escape') {\n"
	"    input.value = '';\n"
	"    search();\n"
	"    panels.forEach(panel => zoom(panel, panel.boxes[0]));\n"
	"  } else if (event.key === '/' && event.target !== input) {\n"
	"    event.preventDefault();\n"
	"    input.focus();\n"
	"  }\n"
	"};\n"
	"]]></script>\n";

void print_flame(struct printout *printout, const struct profile *profile)
{
	const struct map *tree = &profile->trees[profile->evidence];
	uint32_t count = (uint32_t)tree->count;
	AUTO_FREE uint32_t *order = calloc(count, sizeof(*order));
	AUTO_FREE struct box *boxes = calloc(count, ACTIVITIES * sizeof(*boxes));
	struct flame flame = { profile, tree->items, count, order, printout };
	struct text *out = &printout->text;
	struct panel panels[ACTIVITIES];
	uint64_t height = TOP_HEIGHT;

	if (!allocated(order, &printout->job->error) || !allocated(boxes, &printout->job->error))
		return;
	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order + 1, count - 1, sizeof(*order), compare_nodes, &flame);
	for (enum activity activity = ON_CPU; activity < ACTIVITIES; activity++) {
		panels[activity] =
			(struct panel){ activity, boxes + activity * tree->count, .top = height };
		lay_out(&flame, &panels[activity]);
		height += panels[activity].height;
	}
	text_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%ju\">\n%s<text class=\"title\" x=\"1%%\" y=\"28\">%s ",
		(uintmax_t)height, page_top,
		height > TOP_HEIGHT ? "Flame graph of Linux" : "Nothing is selected from Linux");
	put_xml(view_of(profile->capture->facts->release), out);
	text_puts(out, "</text>\n");
	for (size_t i = 0; i < ACTIVITIES; i++) {
		if (panels[i].rows)
			print_panel(&flame, &panels[i]);
	}
	text_printf(out, "%s</svg>\n", page_script);
}
