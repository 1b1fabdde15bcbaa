// What a dashboard's JSON may hold, by Grafana's own types. Any field may be left to its default.
import type * as schema from "@grafana/schema";
import type * as heatmap from "@grafana/schema/dist/esm/raw/composable/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as states from "@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as series from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// JSON has an enum's values, and not its members.
type Json<T> = unknown extends T ? unknown
    : T extends string ? `${T}`
    : T extends (infer Element)[] ? Json<Element>[]
    : T extends object ? { [Key in keyof T]?: Json<T[Key]> }
    : T;

// Prometheus's queries are not in the package.
interface Query extends schema.DataQuery {
    expr: string;
    legendFormat: string;
    instant: boolean;
    format: "table" | "heatmap" | "time_series";
}

interface Panel<Type, Options, Custom>
    extends Omit<schema.Panel, "type" | "options" | "fieldConfig" | "targets"> {
    type: Type;
    options: Options;
    targets: Query[];
    fieldConfig: {
        defaults: Omit<schema.FieldConfig, "custom"> & { custom: Custom };
        overrides: schema.FieldConfigSource["overrides"];
    };
}

export type Dashboard = Json<Omit<schema.Dashboard, "panels"> & {
    panels: (
        | schema.RowPanel
        | Panel<"heatmap", heatmap.Options, heatmap.FieldConfig>
        | Panel<"stat", stat.Options, never>
        | Panel<"state-timeline", states.Options, states.FieldConfig>
        | Panel<"table", table.Options, schema.TableFieldOptions>
        | Panel<"timeseries", series.Options, series.FieldConfig>
    )[];
}>;
