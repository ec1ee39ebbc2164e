export const [LAKEHOUSE, BLAST_RADIUS, RANGE] = ['mcp-lakehouse-query', 'mcp-blast-radius', 'mcp-range'];
