// node examples/live-dashboard.mjs [port]
// A page of sales by product that changes as sales arrive. Each costs the view only its own rows. To record some:
//   curl localhost:3000/sales -d '[{"product":"tea","amount":3.5}]'
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { open } from 'bobbin-sql';

const PAGE = `<!doctype html><title>Sales</title><pre id="totals"></pre><script>
  new EventSource('/totals').onmessage = ({ data }) => {
    totals.textContent = JSON.parse(data).map((row) => row.product.padEnd(20) + row.revenue.padStart(12)).join('\\n');
  };
</script>`;

const db = await open();
await db.exec(`
  CREATE TABLE sales (product VARCHAR NOT NULL, amount DECIMAL(12,2) NOT NULL);
  CREATE MATERIALIZED VIEW totals REFRESH INCREMENTAL ON COMMIT AS
    SELECT product, sum(amount) AS revenue FROM sales GROUP BY product`);

const watchers = new Set();
db.on('refresh', () => tell(watchers));

async function tell(responses) {
  const { rows } = await db.query('FROM totals ORDER BY revenue DESC LIMIT 20');
  for (const response of responses) response.write(`data: ${JSON.stringify(rows)}\n\n`);
}

async function answer(request, response) {
  if (request.method === 'POST' && request.url === '/sales') {
    response.end(JSON.stringify(await db.insert('sales', await json(request))));
  } else if (request.url === '/totals') {
    watchers.add(response.on('close', () => watchers.delete(response)));
    await tell([response.writeHead(200, { 'content-type': 'text/event-stream' })]);
  } else response.writeHead(200, { 'content-type': 'text/html' }).end(PAGE);
}

const server = createServer((request, response) => {
  answer(request, response).catch((error) =>
    response.writeHead(400, { 'content-type': 'text/plain' }).end(error.message),
  );
});
server.listen(process.argv[2] ?? 3000, '127.0.0.1', () =>
  console.log(`http://127.0.0.1:${server.address().port}`),
);
