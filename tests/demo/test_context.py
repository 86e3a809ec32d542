from edge.context.outlook import field_outlook
from edge.demo import context
from edge.scout.policy import Situation, load_policy
from edge.sim.options import SimOptions
from edge.sim.vehicle import Vehicle
from edge.store import Store
from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells
from edge.survey.prior import Prior
from tests.support.findings import MORNING
from tests.support.scouted import CLEAR


def test_the_demo_s_anomaly_draws_the_first_stops(tmp_path):
    field = Vehicle(SimOptions()).field

    def in_patch(store):
        outlook = field_outlook(store, field.record, MORNING)
        cells = Cells(field.boundary_xy, 20)
        belief = BeliefMap(cells, Prior.of(cells, field.frame, outlook))
        policy, stops, here = load_policy("dqn"), [], field.launch_xy
        for _ in range(5):
            cell = policy.choose(
                belief,
                Situation(here, field.launch_xy, 9000, 5, 17.5, ~belief.visited, 40 - len(stops)),
            )
            here = tuple(cells.centres[cell])
            belief.observe(here, CLEAR)
            stops.append(field.frame.to_latlon(*here))
        return context.first_stop_in_patch(field, stops)

    with Store(tmp_path) as store:
        store.fields.add(field.record)
        assert in_patch(store) is None
        context.give_anomaly(store, field, tmp_path, MORNING)
        assert in_patch(store) in (1, 2, 3)
