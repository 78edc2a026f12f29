#include "output/timeline/items.h"

struct ftd_record *items_defer(struct item_queue *queue, struct view data)
{
	uint8_t *bytes = malloc(data.size + 1);
	struct ftd_record *item = bytes ? LIST_ADD(&queue->backlog) : NULL;

	if (!item) {
		free(bytes);
		queue->planner->out_of_memory = true;
		return &queue->nowhere;
	}
	item->data = data.size ? memcpy(bytes, data.data, data.size) : bytes;
	item->size = (uint32_t)data.size;
	return item;
}

bool items_resume(struct item_queue *queue, struct planner *planner)
{
	queue->planner = planner;
	queue->room = MAX_EXTRA_ITEMS;
	if (LIKELY(!queue->backlog.count))
		return false;
	while (queue->room && queue->backlog_start < queue->backlog.count) {
		const struct ftd_record *item = &queue->backlog.items[queue->backlog_start++];

		items_copy(queue, item);
		free((void *)item->data);
	}
	if (queue->backlog_start == queue->backlog.count)
		queue->backlog_start = queue->backlog.count = 0;
	return true;
}

void items_free(struct item_queue *queue)
{
	for (size_t i = queue->backlog_start; i < queue->backlog.count; i++)
		free((void *)queue->backlog.items[i].data);
	free(queue->backlog.items);
}
