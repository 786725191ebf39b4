import {
  BarController,
  BarElement,
  CategoryScale,
  Chart as Canvas,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { count } from "../format";
import { color, theme } from "../theme";

Canvas.register(
  BarController,
  BarElement,
  CategoryScale,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
);

interface Props {
  title: string;
  labels: string[];
  series: { label: string; data: (number | null)[] }[];
  kind?: "bar" | "line";
  isStacked?: boolean;
  unit?: (value: number) => string;
}

export function Chart({ title, labels, series, kind = "bar", isStacked = false, unit = count }: Props): JSX.Element {
  const element = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    if (!element.current) return;
    Canvas.defaults.color = color("muted");
    const datasets = series.map((each, i) => {
      const own = color(`series-${i % 5}`);
      return { ...each, backgroundColor: own, borderColor: own, borderRadius: 3, maxBarThickness: 44, pointRadius: 2 };
    });
    const chart = new Canvas(element.current, {
      type: kind,
      data: { labels, datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        scales: {
          x: {
            stacked: isStacked,
            grid: { display: false },
            ticks: { maxRotation: labels.length > 12 ? 0 : 40, autoSkip: labels.length > 12, autoSkipPadding: 16 },
          },
          y: {
            stacked: isStacked,
            grid: { color: color("line") },
            border: { display: false },
            ticks: { maxTicksLimit: 6, callback: (value) => unit(Number(value)) },
          },
        },
        plugins: {
          legend: { align: "end", labels: { boxWidth: 10, boxHeight: 10 } },
          tooltip: { callbacks: { label: (item) => `${item.dataset.label}: ${unit(Number(item.raw))}` } },
        },
      },
    });
    return () => chart.destroy();
  }, [JSON.stringify([labels, series]), kind, theme.value]);
  return (
    <div class="chart">
      <canvas ref={element} role="img" aria-label={title} />
    </div>
  );
}
