#!/bin/bash
# {{.About}}
#SBATCH --array=0-{{last .Commands}}{{with .AtOnce}}%{{.}}{{end}}
{{- with .CPUs}}
#SBATCH --cpus-per-task={{.}}
{{- end}}
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@30
cd {{quote .Dir}} || exit
case $SLURM_ARRAY_TASK_ID in
{{- range $task, $words := .Commands}}
  {{$task}}) {{command $words}} & ;;
{{- end}}
esac
# Slurm requeues a pre-empted job by itself. Near the time limit, the job asks for that.
trap 'kill $! 2>/dev/null; wait $!' TERM
trap 'kill $! 2>/dev/null; wait $! || scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"' USR1
wait $!
