// node examples/log-analysis.mjs 'logs/*.ndjson.gz'
// Finds the routes that fail most, in lines such as {"path":"/users/7?tab=1","status":500,"ms":31.5}.
import { open, sql } from 'bobbin-sql';

const db = await open();
db.function('route', { args: ['VARCHAR'], returns: 'VARCHAR' }, (path) =>
  path.split('?')[0].replace(/\/\d+(?=\/|$)/g, '/:id'),
);
const { rows } = await db.query(sql`
  SELECT route(path) AS route, count(*) AS requests, count(*) FILTER (status >= 500) AS failures,
         quantile_disc(ms, 0.95) AS p95
  FROM read_json(${process.argv[2]})
  GROUP BY ALL ORDER BY failures DESC, route LIMIT 10`);
console.table(rows);
await db.close();
