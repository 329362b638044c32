// Holds one database, and runs on it what its parent sends: SQL, or the text of a function.
import { open } from 'bobbin-sql';
import { inspectEngine } from 'bobbin-sql/inspect';

const db = await open(undefined, { threads: 2, memoryLimit: '1GB' });
await db.exec(`CREATE TABLE t AS SELECT i::INT AS a, (i % 2)::INT AS b, 'v' || i AS s FROM range(10) r(i)`);

async function outcomeOf({ sql, options, program }) {
  if (sql !== undefined) {
    const { rows, rowCount } = await db.query(sql, { rowMode: 'array', ...options });
    return rowCount === undefined ? rows : [[rowCount]];
  }
  const { default: run } = await import(`data:text/javascript,export default ${encodeURIComponent(program)}`);
  return run(db, { open, inspectEngine });
}

process.on('message', (request) => {
  outcomeOf(request).then(
    (value) => process.send({ value }),
    ({ name, code, message }) => process.send({ error: { name, code, message } }),
  );
});
process.on('disconnect', () => process.exit());
process.send({});
