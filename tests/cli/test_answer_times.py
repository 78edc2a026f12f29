"""--relative and --wall-clock in the JSON and CSV of answers and of info."""
import built
from scenes import BLOCKED, Scenes, at, block, enter, marker, switch, tick, wake


class Times(Scenes):
    def setUp(self):
        super().setUp()
        self.capture = self.scene(
            [
                switch(10, 0, 11),
                enter(15, 11),
                block(16, "issue"),
                switch(20, 11, 12, BLOCKED),
                marker(25, 12, "B|12|a"),
            ],
            [switch(12, 0, 15), wake(30, 15, 16, 1), switch(70, 15, 16), tick(100, 16)],
            wall_clock=f"{at(0)} 1800000000000000000\n",
        )

    def test_relative_shifts_every_time_of_a_state(self):
        state = self.answer("state", self.capture, "--relative")
        tasks = {task["pid"]: task for task in state["tasks"]}
        self.assertEqual(state["time"], 90_000)
        self.assertEqual(
            [(cpu["since"], cpu["last_time"]) for cpu in state["cpus"]], [(10_000, 15_000), (60_000, 90_000)]
        )
        self.assertEqual((tasks[11]["since"], tasks[11]["syscall"]["since"]), (10_000, 5_000))
        self.assertEqual(tasks[12]["markers"], [{"since": 15_000, "name": "a"}])
        self.assertEqual(state["requests"][0]["since"], 6_000)
        rows = {row["pid"]: row for row in self.rows("state", self.capture, "--relative")}
        self.assertEqual(rows["11"]["since"], "10000")

    def test_relative_shifts_a_start_and_no_duration(self):
        (worst,) = self.answer("latency", "wakeup", self.capture, "--relative")["worst"]
        self.assertEqual((worst["start"], worst["duration"], worst["holder"]["time"]), (20_000, 40_000, 40_000))
        self.assertEqual(worst["since"], "0.000020000")
        for top in [], ["--top", "1"]:
            (row,) = self.rows("latency", "wakeup", self.capture, "--relative", *top)
            self.assertEqual((row["start"], row["duration"], row["holder_time"]), ("20000", "40000", "40000"))

    def test_relative_shifts_the_times_of_info(self):
        info = self.answer("info", self.capture, "--relative")
        self.assertEqual((info["first_time"], info["last_time"]), (0, 90_000))
        self.assertEqual(info["common_window"], {"first_time": 2_000, "last_time": 15_000})

    def test_the_wall_clock_stands_beside_each_time(self):
        state = self.answer("state", self.capture, "--wall-clock")
        self.assertEqual((state["time"], state["time_wall_clock"]), (at(100), "2027-01-15T08:00:00.000100000Z"))
        info = self.answer("info", self.capture, "--wall-clock")
        self.assertEqual(info["first_time_wall_clock"], "2027-01-15T08:00:00.000010000Z")
        (row,) = self.rows("latency", "wakeup", self.capture, "--wall-clock")
        self.assertEqual((row["start"], row["start_wall_clock"]), (str(at(30)), "2027-01-15T08:00:00.000030000Z"))

    def test_without_those_options_times_are_the_clocks_own(self):
        (row,) = self.rows("latency", "wakeup", self.capture)
        self.assertEqual(int(row["start"]), built.START + 30_000)
        self.assertNotIn("start_wall_clock", row)
