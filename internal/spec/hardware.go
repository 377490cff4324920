package spec

// Hardware is the system under test and its price.
type Hardware struct {
	Name          string `json:"name"`
	Accelerator   string `json:"accelerator"`
	Count         int64  `json:"count"`
	Instance      string `json:"instance"`
	Interruptible *bool  `json:"interruptible"`
	Availability  string `json:"availability"`
	Price         *struct {
		PerHour *float64 `json:"perHour"`
		Owned   *struct {
			Purchase        float64  `json:"purchase"`
			LifetimeYears   float64  `json:"lifetimeYears"`
			PowerKW         *float64 `json:"powerKW"`
			PerKWh          *float64 `json:"perKWh"`
			PUE             float64  `json:"pue"`
			OverheadPerYear float64  `json:"overheadPerYear"`
		} `json:"owned"`
		PerMillionInput       *float64 `json:"perMillionInput"`
		PerMillionCachedInput *float64 `json:"perMillionCachedInput,omitempty"`
		PerMillionOutput      *float64 `json:"perMillionOutput"`
		Currency              string   `json:"currency"`
		Basis                 string   `json:"basis"`
	} `json:"price"`
	Power *struct {
		Command  []string          `json:"command"`
		Log      string            `json:"log"`
		Columns  map[string]string `json:"columns"`
		Encoding string            `json:"encoding,omitempty"`
		TimeUnit string            `json:"timeUnit"`
		TimeZone string            `json:"timeZone"`
		Unit     string            `json:"unit"`
		Lag      *Duration         `json:"lag"`
	} `json:"power"`
	Slurm      map[string]any `json:"slurm"`
	Kubernetes *Kubernetes    `json:"kubernetes,omitempty"`
}

// Kubernetes describes the pod that measures a cell. What is not set is empty.
type Kubernetes struct {
	Image           string                    `json:"image"`
	Context         string                    `json:"context,omitempty"`
	Namespace       string                    `json:"namespace,omitempty"`
	Program         string                    `json:"program,omitempty"`
	CardResource    string                    `json:"cardResource,omitempty"`
	CPU             any                       `json:"cpu,omitempty"`
	Memory          string                    `json:"memory,omitempty"`
	NodeSelector    map[string]string         `json:"nodeSelector,omitempty"`
	Node            string                    `json:"node,omitempty"`
	Mounts          map[string]map[string]any `json:"mounts,omitempty"`
	Secrets         []string                  `json:"secrets,omitempty"`
	ServiceAccount  string                    `json:"serviceAccount,omitempty"`
	CopyCredentials *bool                     `json:"copyCredentials,omitempty"`
	Patience        string                    `json:"patience,omitempty"`
	Labels          map[string]string         `json:"labels,omitempty"`
	Annotations     map[string]string         `json:"annotations,omitempty"`
	Pod             map[string]any            `json:"pod,omitempty"`
}
