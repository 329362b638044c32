export interface Question {
  readonly title: string;
  readonly query: string;
}

export const QUESTIONS: readonly Question[] = [
  {
    title: 'Which airports are the busiest?',
    query: `
SELECT a.name, a.city, a.state, count(*) AS departures
FROM flights f JOIN airports a ON a.iata = f.origin
GROUP BY a.name, a.city, a.state
ORDER BY departures DESC
LIMIT 5`,
  },
  {
    title: 'From which states are flights most often more than 15 minutes late?',
    query: `
SELECT a.state, count(*) AS flights,
       round(100 * avg(CASE WHEN f.delay > 15 THEN 1 ELSE 0 END), 1) AS percent_late
FROM flights f JOIN airports a ON a.iata = f.origin
GROUP BY a.state
HAVING count(*) >= 10000
ORDER BY percent_late DESC, a.state
LIMIT 5`,
  },
  {
    title: 'When is it best to leave New York?',
    query: `
SELECT extract(hour FROM date) // 3 * 3 AS from_hour, count(*) AS flights,
       round(avg(delay), 1) AS minutes_late
FROM flights
WHERE origin IN (SELECT iata FROM airports WHERE city = 'New York')
  AND extract(hour FROM date) >= 6
GROUP BY from_hour
ORDER BY from_hour`,
  },
  {
    title: 'Which long routes are flown most?',
    query: `
SELECT o.city AS origin, d.city AS destination, count(*) AS flights, max(f.distance) AS miles
FROM flights f
JOIN airports o ON o.iata = f.origin
JOIN airports d ON d.iata = f.destination
WHERE f.distance > 2000
GROUP BY o.city, d.city
ORDER BY flights DESC
LIMIT 5`,
  },
];
