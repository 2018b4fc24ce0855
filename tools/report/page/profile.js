const amount = (value) => fixed(value, Number.isInteger(value) ? 0 : Math.abs(value) < 100 ? 4 : 1);
const valueArea = (period) => `${plain(period.value_area_low)} to ${plain(period.value_area_high)}`;
const ROLES = [
  { name: "Point of control", colour: "var(--second)" },
  { name: "Value area", colour: "var(--main)" },
  { name: "Outside it", colour: "color-mix(in srgb, var(--plain) 60%, var(--card))" },
];

function roleOf(bin, period) {
  const slack = period.step / 1000, top = bin.edge + bin.width - slack;
  if (period.point_of_control >= bin.edge - slack && period.point_of_control < top) return ROLES[0];
  return top > period.value_area_low && bin.edge - slack < period.value_area_high ? ROLES[1] : ROLES[2];
}

// A histogram on its side for each period, all on one price axis.
function drawProfiles(parent, periods, bins) {
  const measure = bins.some((bin) => bin.volume > 0) ? "volume" : "ticks";
  const merged = Math.round(bins[0].width / periods[0].step);
  const card = addCard(parent, measure === "volume" ? "Volume at each price" : "Ticks at each price",
    "Each period has a scale of its own." + (merged > 1 ? ` Each bar joins ${merged} bins.` : ""));
  addLegend(card, ROLES);
  addCanvas(card, 460, "Price profiles", (svg, box) => {
    const y = addValueAxis(svg, box, bins.flatMap((bin) => [bin.edge, bin.edge + bin.width]), { format: plain });
    const room = (box.right - box.left) / periods.length;
    const oneDay = distinct(periods.map((period) => period.time.slice(0, 10))).length === 1;
    const labels = periods.map(({ time }) => (oneDay && time.slice(11)) || time);
    periods.forEach((period, i) => {
      const left = box.left + i * room, own = bins.filter((bin) => bin.time === period.time);
      const most = largest(own.map((bin) => bin[measure])) || 1;
      addLine(svg, left, box.top, left, box.bottom);
      if (i % labelStride(labels, room) === 0) addText(svg, left, box.bottom + 17, labels[i], "start");
      for (const bin of own) {
        const top = y(bin.edge + bin.width), tall = y(bin.edge) - top;
        addBox(svg, left, top, (bin[measure] / most) * room * 0.9, tall > 3 ? tall - 0.8 : tall, roleOf(bin, period).colour);
        addTip(addBox(svg, left, top, room, tall, "transparent"), period.time, [
          ["Price", `${plain(bin.edge)} to ${plain(bin.edge + bin.width)}`],
          ["Volume", amount(bin.volume)],
          ["Ticks", amount(bin.ticks)],
        ]);
      }
    });
  });
}

function drawReport() {
  const [size] = rowsOf("size"), allPeriods = rowsOf("periods"), allBins = rowsOf("bins");
  const symbols = distinct(allPeriods.map((period) => period.symbol));
  const figures = [
    ["Point of control", (period) => plain(period.point_of_control)],
    ["Value area", valueArea],
    ["Range", (period) => `${plain(period.low)} to ${plain(period.high)}`],
    ["Volume", (period) => amount(period.volume)],
    ["Ticks", (period) => amount(period.ticks)],
  ];
  addHeader("Price profile", `${counted(size.symbols, "symbol")}, a profile every ${setting("bar") ?? "1d"}`, [
    size.start && `${size.start} to ${size.end}`,
    counted(size.ticks ?? 0, "tick"),
    setting("step") && `bins of ${setting("step")}`,
    allPeriods.length < size.profiles && `showing ${allPeriods.length} of ${counted(size.profiles, "profile")}: the latest of the busiest symbols`,
  ]);
  addChoice("Symbol", symbols, (symbol) => symbol, (area, symbol) => {
    const periods = allPeriods.filter((period) => period.symbol === symbol);
    const bins = allBins.filter((bin) => bin.symbol === symbol);
    if (bins.length) drawProfiles(area, periods, bins);
    addTable(addCard(area, symbol, "Prices are the lower edges of their bins."), [["Period", (period) => period.time], ...figures], periods);
  });
}
